"""Plants and controllers, as the commands take them and speak of them."""
