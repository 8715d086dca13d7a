"""What the methods and the training share: features, large matrices and the search for neighbours."""
