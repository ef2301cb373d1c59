"""Whose fault was a failure: the point's, or the machine's?"""
