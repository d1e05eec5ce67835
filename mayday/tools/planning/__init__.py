"""From a draft to the exact writes that it stands for, and their preview. Nothing here changes a service."""
