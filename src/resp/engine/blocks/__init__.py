"""What ties features together? Blocks, their rules as matrices, and each row's state in them."""
