driverVersion: ""
