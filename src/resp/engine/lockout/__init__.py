"""Why are some people fixed, and which kinds of people are?"""
