"""What people type: Lab, Bot and the results that they return."""
