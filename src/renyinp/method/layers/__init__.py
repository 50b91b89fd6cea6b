"""The layers that models are built from: MLPs, set encoders, attention, convolutions and flows."""
