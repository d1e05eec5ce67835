"""Small repairs to the syntax of a file, in any format. None deletes a line or comments one out."""
