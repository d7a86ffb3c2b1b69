"""Fine-tunes an image or text encoder on labelled complaints."""
