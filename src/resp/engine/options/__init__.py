"""What can some rows reach, and how does a model that was read see each option?"""
