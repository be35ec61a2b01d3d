"""Features and predictions for whole collections of videos."""
