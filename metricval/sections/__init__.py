"""The text and figures of each table: its title, caption, finding, method and plots."""
