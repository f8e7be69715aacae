"""The actor of AG-DRL, trained in simulated flights: TD3, and independent PPO as its baseline."""
