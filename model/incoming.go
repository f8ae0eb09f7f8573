package model

// IncomingName is what a file from a sandbox is called in its folder of the checkout,
// for the moment before it is renamed into place.
const IncomingName = ".sandbar-incoming"
