"""What apps have declared and dropped, and so which stacks are orphans."""
