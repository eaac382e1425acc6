"""Games and figures as people read them: HTML pages, and the frames that a page draws."""
