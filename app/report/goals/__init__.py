"""Each goal's part of the report. NAME.html.j2 extends the page, and NAME.py may give it `figures` and `tables`."""
