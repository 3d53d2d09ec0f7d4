def build_library(): pass
