"""What officers see and do: levels, cases, their queue, incidents and similar complaints."""
