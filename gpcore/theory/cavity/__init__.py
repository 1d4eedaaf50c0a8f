"""The cavity method: exact learning curves on trees and on large random graphs."""
