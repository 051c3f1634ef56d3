"""The same store on a Dask cluster. Nothing else imports Dask."""
