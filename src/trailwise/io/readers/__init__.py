"""One reader a shape of data, from columns to steps."""
