"""Settings, SQL, blobs and the queue: the state that the API and the workers share."""
