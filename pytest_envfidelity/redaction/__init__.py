"""One redactor for everything that we write."""
