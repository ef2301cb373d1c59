"""Tables in and out: import, export, ask and predict."""
