"""Plant, find, explain and remove shortcuts in transformer text classifiers."""
