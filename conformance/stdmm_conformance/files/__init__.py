"""Reading and writing files: documents and their schemas, tensors, HTML and Markdown."""
