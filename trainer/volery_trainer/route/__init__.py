"""The route agent, trained on grids: PGL-QMIX and its comparisons."""
