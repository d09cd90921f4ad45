"""Words that tell what a column is about, if it holds no field."""

# A header that ends in one of these is text for people, whatever comes before.
NOTES = "note notes comment comments remark remarks instruction instructions description details memo info"
PHONES = "phone telephone tel mobile cell whatsapp fax"
CONTACTS = f"{PHONES} email mail contact url link website"
ADDRESSES = (
    "address addr street house post postcode postal zip zipcode pincode city town village suburb county "
    "province state country district neighborhood neighbourhood locality landmark"
)
PRICES = (
    "price value amount revenue cod cash payment paid prepaid invoice tip fee charge discount tax vat profit "
    "currency usd eur gbp inr sales subtotal balance"
)
NAMES = "name customer client company recipient consignee label title driver"
NUMBERS = "id number code reference ref sku barcode tracking po uuid index plate registration vin"
RECORDS = "created updated modified placed ordered timestamp rating signature year make model distance"
PAPERWORK = "signature pod mot insurance licence license inspection warranty expiry"
# Beside a price or some paperwork, these words state no rule: `Amount due`, `Signature required`.
OWED = "due required collect status"
COLD = "frozen chilled cold fridge freezer reefer refrigerated"
ENGINES = "co emission emissions consumption economy efficiency mpg kmpl odometer"

# Rules that no plan keeps, or fields in a form that was not understood.
RULES = (
    "pickup pickups pick collect collection uplift return returns backhaul empties origin destination "
    "skill skills qualification certification require requires required requirement requirements needs "
    "allowed restriction restrictions forbidden only must compatible assigned locked preferred "
    "break breaks lunch rest release reload trips precedence predecessor successor sequence before after "
    "prize optional penalty limit max capacity window slot deadline appointment sla ready due earliest "
    "latest refrigerated refrigeration reefer frozen chilled cold temperature temp hazard hazardous hazmat "
    "adr lift liftgate tail crane forklift access equipment depot weight volume demand size status service"
)
# Likewise, in a table of stops alone.
STOP_RULES = "vehicle van truck driver technician engineer courier rider crew round"
# Likewise, if the cells are numbers.
MEASURES = (
    "time duration service length height width depth load payload quantity wait waiting speed day days stops "
    "booked arrive arrival"
)
COORDINATES = "latitude longitude x y easting northing coordinates coords"
