"""The foraging colony of docs/reference/model.md. `colony.forage` is the scoring kernel."""
