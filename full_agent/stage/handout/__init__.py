"""A scene or a recording as one web page. story.py gathers the steps, and page.py writes them."""
