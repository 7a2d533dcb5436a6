import sys

from tests.checkout import COLLECTIONS, link_collection

link_collection()
sys.path.insert(0, str(COLLECTIONS))
