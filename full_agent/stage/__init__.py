"""What a talk needs: a stand-in for the API, scenes, recordings, a handout and a preflight."""
