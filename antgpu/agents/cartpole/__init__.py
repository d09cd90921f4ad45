"""The hyperparameters of a compiled DQN on CartPole."""
