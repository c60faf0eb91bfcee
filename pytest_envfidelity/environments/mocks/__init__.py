"""Mocks inside the process. A call is made with the client library that they patch, behind a fence."""
