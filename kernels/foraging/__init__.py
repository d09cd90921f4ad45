"""The foraging colony of docs/model.md. `colony.forage` is the scoring kernel."""
