"""What a stream adds to single frames: following people, their ids, and steady joints."""
