"""Models in their users' words: contributions, paths, trees and their drawings."""
