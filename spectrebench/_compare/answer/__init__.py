"""The short answer, as typed claims that hold the rows they rest on. `view.wording` puts them into words."""
