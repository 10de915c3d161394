"""What a person sees and types. It all follows the loop's events."""
