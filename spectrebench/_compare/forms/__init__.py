"""A view laid out as text, Markdown, a mail, a notebook's output or a page. No form decides or renames anything."""
