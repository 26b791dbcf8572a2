"""A site's rating study: the assignment of pairs to raters, and the raters' workbooks."""
