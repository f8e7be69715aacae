"""AG-DRL's physical and intention layers: navigation, tracking, intent and the local map."""
