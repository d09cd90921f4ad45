"""A whole DQN training on CartPole, one to a thread."""
