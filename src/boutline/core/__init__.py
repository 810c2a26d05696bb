"""What every other part needs: errors, limits, files, progress, settings, the model folder."""
