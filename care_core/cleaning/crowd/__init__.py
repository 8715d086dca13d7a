"""Who gave each label, and every annotator's skill and habits."""
