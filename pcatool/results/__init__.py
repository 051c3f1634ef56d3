"""What a fit offers: tables, reports, terminal views and figures."""
