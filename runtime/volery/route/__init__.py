"""The route layer of PGL-QMIX, shared by flight, grids and training."""
