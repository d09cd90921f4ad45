"""What a release promised, recorded through its public interface alone."""
