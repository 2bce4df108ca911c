"""Development tooling: throwaway servers, private builds, the test runner and the demo."""
