"""The rules of officers' work: levels, cases, their queue, incidents and similar complaints."""
