"""Parts of pages that suit one kind of study."""
