"""What single trees and forests share: both grow by exact splits."""
