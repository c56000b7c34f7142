"""The Solara app. Importing this loads no Solara: the page is in `page`."""
